"""The second set of test doubles."""

from benchmarks.production.model import faults_in
from benchmarks.production.second import forms, memory, merging, moving, quantization, reports, sizes, state

FAULTS = faults_in(merging, moving, forms, quantization, memory, sizes, state)
REPORTS = faults_in(reports)
