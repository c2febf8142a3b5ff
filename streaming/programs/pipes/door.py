"""The port that a child connects to, and the proof that the caller is that child.

Any local user can reach the port. So each caller gets a challenge and nothing else, until one
answers it with the password that only the child can read. Later callers are the child's pings.
"""

import base64
import hmac
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio
from trio.socket import SocketType

from streaming.job.errors import ProgramError, naming
from streaming.programs.nursery import open_nursery
from streaming.programs.pipes import down, up

PORT_VARIABLE = "mapreduce.pipes.command.port"
PASSWORD_VARIABLE = "hadoop.pipes.shared.secret.location"

# A wrong answer may be a stranger's, so the child has this long to give the right one.
_SECOND_CHANCE_SECONDS = 1.0


def handshake(password: bytes, challenge: bytes) -> tuple[bytes, bytes]:
    """The request to send, and the response that it must get."""

    def sign(text: bytes) -> bytes:
        return base64.b64encode(hmac.digest(password, text, "sha1"))

    digest = sign(challenge)
    request = down.message(down.AUTHENTICATION_REQ, digest, challenge)
    return request, down.message(up.AUTHENTICATION_RESP, sign(digest))


class Door:
    def __init__(self, variables: dict[str, str], password: bytes, sockets: ExitStack) -> None:
        self.variables = variables  # for the child's environment
        self.request, self._response = handshake(password, os.urandom(20).hex().encode())
        self.was_called = self.heard_wrong_answer = False
        self._sockets = sockets
        self._child: SocketType | None = None
        self._wait = trio.CancelScope()

    async def child(self) -> int:
        """The non-blocking descriptor of the connection, once it is authenticated."""
        with self._wait:
            await trio.sleep_forever()
        if self._child is None:
            raise ProgramError("failed authentication")
        return self._child.fileno()

    async def serve(self, listener: SocketType) -> None:
        async with open_nursery() as callers:
            while True:
                with suppress(ConnectionError):
                    caller, _ = await listener.accept()
                    if self._child is None:
                        callers.start_soon(self._challenge, caller)
                    else:
                        caller.close()

    async def _challenge(self, caller: SocketType) -> None:
        self.was_called = True
        answer = b""
        with ExitStack() as stack:
            stack.enter_context(caller)
            with suppress(ConnectionError):
                await caller.send(self.request)  # too short to be sent in part
                while (missing := len(self._response) - len(answer)) and (
                    more := await caller.recv(missing)
                ):
                    answer += more
                    if not self._response.startswith(answer[:2]):  # its code and its length
                        break
            if self._child is None and hmac.compare_digest(answer, self._response):
                self._child = caller
                self._sockets.push(stack.pop_all())
                self._wait.cancel()
            elif answer and not self.heard_wrong_answer:
                self.heard_wrong_answer = True
                self._wait.deadline = trio.current_time() + _SECOND_CHANCE_SECONDS


@asynccontextmanager
async def open_door(folder: Path) -> AsyncIterator[Door]:
    """Listen, for the length of the block, with a fresh password in a file in `folder`."""
    password, path = os.urandom(32).hex().encode(), folder / "jobTokenPassword"
    with ExitStack() as stack:
        stack.callback(path.unlink, missing_ok=True)
        with naming(path), open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o400), "wb") as file:
            file.write(password)
        listener = stack.enter_context(trio.socket.socket())
        await listener.bind(("127.0.0.1", 0))
        listener.listen()
        variables = {PORT_VARIABLE: str(listener.getsockname()[1]), PASSWORD_VARIABLE: str(path)}
        door = Door(variables, password, stack)
        async with open_nursery() as nursery:
            nursery.start_soon(door.serve, listener)
            yield door
            nursery.cancel_scope.cancel()
