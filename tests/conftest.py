import os
import tempfile


def pytest_configure(config):
    """Keep the tests out of the developer's own cache."""
    cache = tempfile.TemporaryDirectory()
    config.add_cleanup(cache.cleanup)
    os.environ["LOOPFUSE_CACHE_DIR"] = cache.name
