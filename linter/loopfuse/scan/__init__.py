"""The pipeline from paths to findings: rule loading, workers and the cache."""

from loopfuse.discover.files import Skipped
from loopfuse.scan.pipeline import Progress, scan, survey
from loopfuse.scan.result import Failure, ScanResult

__all__ = ["Failure", "Progress", "ScanResult", "Skipped", "scan", "survey"]
