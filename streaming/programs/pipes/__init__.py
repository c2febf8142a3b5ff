"""Binaries linked against Hadoop's Pipes library, which talk to us over a loopback socket.

We are the parent and the binary is the child. Messages to it go down, and its own come up.
"""

from streaming.programs.pipes.program import pipes_program

__all__ = ["pipes_program"]
