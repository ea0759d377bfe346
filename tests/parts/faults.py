"""faults.py PAGES.SO: takes exact numbers of page faults, under known Python frames.

It reads lines of orders, each FUNCTION=PAGES, and answers each line once it has carried them out.
A line that a test looks for ends in a comment with its name.
"""

import contextlib
import ctypes
import gc
import os
import sys
import threading

native = ctypes.PyDLL(sys.argv[1])
touch = native.touch_pages
Callback = ctypes.PYFUNCTYPE(None, ctypes.c_long)


class Shop:
    def __init__(self, pages=0):
        touch(pages)

    def sell(self, pages):
        def wrap():
            touch(1)  # first
            touch(pages - 1)  # second

        wrap()  # wrap


def method(pages):
    Shop().sell(pages)


def constructor(pages):
    # Python specializes a call that it has made often, and then puts a frame of its own under it.
    for count in [0] * 100 + [pages]:
        Shop(count)


def called_back(pages):
    touch(pages)


def callback(pages):
    native.call_back(Callback(called_back), pages)


def produce(pages):
    yield touch(pages)


def relay(pages):
    yield from produce(pages)


def generator(pages):
    list(relay(pages))


def catch(pages):
    try:
        yield
    except KeyError:
        yield touch(pages)


def pass_on(pages):
    yield from catch(pages)


def thrown(pages):
    waiting = pass_on(pages)
    next(waiting)
    waiting.throw(KeyError)


async def fetch(pages):
    touch(pages)


async def handle(pages):
    await fetch(pages)


def coroutine(pages):
    next(handle(pages).__await__(), None)


def größe_測定_𐐀(pages):
    touch(pages)


def unicode(pages):
    größe_測定_𐐀(pages)


def descend(levels, pages):
    descend(levels - 1, pages) if levels else touch(pages)


def deep(pages):
    descend(60, pages)


def too_deep(pages):
    descend(900, pages)


def in_thread(pages):
    # Those that are started later come first in Python's list of threads.
    go, done = threading.Event(), threading.Event()
    worker = threading.Thread(target=lambda: go.wait() and method(pages))
    worker.start()
    later = [threading.Thread(target=done.wait) for _ in range(20)]
    for thread in later:
        thread.start()
    go.set()
    worker.join()
    done.set()
    for thread in later:
        thread.join()


def in_child(pages):
    if not os.fork():
        method(pages)
        os._exit(0)
    os.wait()


def run_made(name, file, blank_lines):
    """Makes a function, has it take one fault, and frees it. Gives its code's address."""
    gc.collect()  # without the GIL, only this frees the one before
    space = {"touch": touch}
    exec(compile("def made():" + "\n" * (1 + blank_lines) + " touch(1)", file, "exec"), space)
    made = space.pop("made")
    names = {"co_name": name} | ({"co_qualname": name} if sys.version_info >= (3, 11) else {})
    made.__code__ = made.__code__.replace(**names)
    made()
    return id(made.__code__)


def reuse(functions):
    """In turn, they differ from the one before in their name, and in their file and lines."""
    addresses = {
        run_made(f"made_{i // 2:03}", f"file_{(i + 1) // 2:03}.py", (i + 1) // 2 % 2)
        for i in range(functions)
    }
    assert len(addresses) < functions / 4


def odd_names(pages):
    run_made("a;b\n\x1b[2J\0c", "/odd/\udcff.py", 0)
    run_made("x" * 100_000, "long.py", 0)


def touch_with(address, value, pages):
    """While the word at that address has another value."""
    word = ctypes.c_size_t.from_address(address)
    before, word.value = word.value, value
    touch(pages)
    word.value = before


# These three know the layout of 3.11.
def own_caller(pages):
    frame = ctypes.c_size_t.from_address(id(sys._getframe()) + 24).value
    touch_with(frame + 48, frame, pages)


def forged_code(pages):
    frame = ctypes.c_size_t.from_address(id(sys._getframe()) + 24).value
    touch_with(frame + 32, id(native), pages)


def forged_name(pages):
    touch_with(id(forged_name.__code__) + 128, 8, pages)


def in_greenlet(pages):
    import greenlet

    def resumed():
        parent.switch()
        method(pages)

    parent, child = greenlet.getcurrent(), greenlet.greenlet(resumed)
    sorted([0], key=lambda _: child.switch())
    child.switch()


def in_interpreter(pages):
    from concurrent import interpreters

    with contextlib.closing(interpreters.create()) as other:
        other.exec(f"def guest_{pages}(): return b'x' * {pages * 4096}\nguest_{pages}()")


def main():
    method(1)
    callback(1)
    gc.freeze()
    native.name_thread(b"counted")
    native.pin_written_memory()
    for line in sys.stdin:
        for order in line.split():
            if order == "exit":
                return
            name, count = order.split("=")
            globals()[name](int(count))
        print("done", flush=True)


main()
