import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty repository as the working directory, with a home folder and a cache of the test's own."""
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def eager_workers(monkeypatch):
    """Sends even the smallest input to worker processes, a file or two at a time."""
    monkeypatch.setattr("loopfuse.scan.pipeline._WORTH_WORKERS", 0)
    monkeypatch.setattr("loopfuse.scan.pipeline._BATCH_BYTES", 1000)
