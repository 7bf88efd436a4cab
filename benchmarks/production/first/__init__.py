"""The first set of test doubles."""

from benchmarks.production.first import forms, memory, quantization, reports, rewrites, sizes, state
from benchmarks.production.model import faults_in

FAULTS = faults_in(rewrites, forms, quantization, memory, sizes, state)
REPORTS = faults_in(reports)
