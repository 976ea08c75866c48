"""Which tests share a worker, in which order they start, and which make up ``--quick``."""

import re

import pytest

_SERVERS = {"hdfs", "s3", "s3a"}

#: These start Java, Maven or pip in processes of their own.
_NEVER_QUICK = re.compile(r"stores/|jobs/test_(processes|wheel|benchmarks)|programs/test_on_spark")
#: The quick subset's only test on Spark: from a file through the engine and back.
_QUICK_ON_SPARK = "tests/test_examples.py::test_the_readme"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a subset that needs no server")
    parser.addoption("--sample", action="store_true", help="run one case of each test")
    parser.addoption("--no-kerberos", action="store_true", help="leave out what needs a KDC")


def _needs(test):
    """Its fixtures, and the words of its parameters, by which it may ask for further ones."""
    parameters = test.callspec.id if hasattr(test, "callspec") else ""
    return {*test.fixturenames, *re.findall(r"\w+", parameters)}


def _file(test):
    return test.nodeid.partition("::")[0].removeprefix("tests/")


def _is_quick(test):
    if _NEVER_QUICK.match(_file(test)) or _needs(test) & _SERVERS:
        return False
    if "spark" in _needs(test) or test.get_closest_marker("slow"):
        return test.nodeid == _QUICK_ON_SPARK
    return True


def _uses_session(test):
    """Any other test does the same in every mode."""
    return "spark" in _needs(test) or test.get_closest_marker("connect")


def _sample(items):
    """Chooses the first case of each test, and of those among its cases that have own marks."""
    first = {}
    for test in items:
        marks = frozenset(mark.name for mark in test.iter_markers())
        first.setdefault((test.nodeid.partition("[")[0], marks), test)
    return set(first.values()).__contains__


def _group(test):
    """A group runs on one worker, so that its servers and its module's fixtures start once."""
    if _file(test).startswith("stores/"):
        return "stores"
    return "servers" if _needs(test) & _SERVERS else _file(test).removesuffix(".py")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of --quick, though it needs no fixture")


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    for chosen, wanted in (
        (config.option.quick, _is_quick),
        (config.option.connect or config.option.executors, _uses_session),
        (config.option.sample, _sample(items)),
        (config.option.no_kerberos, lambda test: "realm" not in test.fixturenames),
    ):
        if chosen:
            config.hook.pytest_deselected(items=[test for test in items if not wanted(test)])
            items[:] = filter(wanted, items)
    if hasattr(config, "workerinput"):
        # The two long groups go first, so that short ones even out the workers at the end.
        items.sort(key=lambda test: _group(test) not in ("stores", "servers"))
        for test in items:
            test.add_marker(pytest.mark.xdist_group(_group(test)))
