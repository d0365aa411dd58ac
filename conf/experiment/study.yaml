# @package _global_
# The paper's whole results section and our checks on it, then the report.
includes: [tables, choose_k, cross_noise, three_inclusions, fixed_width, variable_width, lambda_path, auto_lambda, ellipses]
report: report
