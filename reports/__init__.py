"""Results as terminal text, JUnit XML, Markdown and HTML; reproducers."""
