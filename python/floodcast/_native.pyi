from collections.abc import Sequence

from ._listener import Listener

__version__: str
THREAD_VARIABLES: list[str]

def start_threads() -> None: ...
def run(arguments: Sequence[str], listener: Listener) -> bytes: ...
