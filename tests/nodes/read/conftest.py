import pytest

from nodes.context import Context
from nodes.read.source import Source


@pytest.fixture
def context():
    return Context()


@pytest.fixture
def said(context):
    return lambda: " ".join(notice.text for notice in context.notices)


@pytest.fixture
def read(tmp_path, context):
    """The columns as read from a path, or from a file with this content."""

    def read(content, **options):
        if isinstance(content, str | bytes):
            (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "data.csv"
        return Source(path=str(content), **options).run(context).raw

    return read
