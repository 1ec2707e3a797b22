import pytest

from tck.backends import Embedded

from support.stock_testbed import StockTestbed
from support.testbeds import CANONICAL, opened


@pytest.fixture(scope="session")
def running_server():
    with opened(Embedded()) as backend:
        yield backend


@pytest.fixture
def server(running_server):
    """One embedded server for all, with the canonical flags and no outage or fault."""
    running_server._tck_testbed.inject(None)
    running_server.seed(CANONICAL)
    running_server.start()
    return running_server


@pytest.fixture
def stock():
    made = []

    def make(*quirks):
        made.append(StockTestbed(*quirks))
        return made[-1]

    yield make
    for testbed in made:
        testbed.close()
