pytest_plugins = ["opconform.plugin"]
