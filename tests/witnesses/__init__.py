"""For each double of `benchmarks/production/`, a case on which it is wrong and an everyday one."""

from tests.witnesses import fifth, fifth_reports, first, fourth, fourth_reports, fresh, fresh_reports, second, third

_MODULES = (first, second, third, fourth, fourth_reports, fifth, fifth_reports, fresh, fresh_reports)
CASES = {name: cases for module in _MODULES for name, cases in module.CASES.items()}
