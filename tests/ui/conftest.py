import httpx
import pytest

from tests.browser import TOKEN, pages, serving
from tests.helpers import SHY_APP, write


@pytest.fixture
def app(shop, cli):
    """The app's address, over a workspace with a run `bold` in which the ladder and the saw fail."""
    write("app.py", SHY_APP)
    cli("run", "--name", "bold", "--target", "app.py:bold")
    with serving(shop) as address:
        yield address


@pytest.fixture
def client(app):
    with httpx.Client(
        base_url=app, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60
    ) as opened:
        yield opened


@pytest.fixture
def visit(app):
    with pages() as opened:
        yield lambda path, fragment="", **options: opened(f"{app}{path}?token={TOKEN}{fragment}", **options)
