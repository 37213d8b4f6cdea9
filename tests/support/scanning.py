"""Compares scans."""


def outcome(result):
    return result.findings, result.checked, result.skipped, result.failures, result.directives
