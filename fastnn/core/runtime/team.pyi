OPENMP: bool

def default_threads() -> int: ...

class Threads:
    limit: int | None
    always: bool
