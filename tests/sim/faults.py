"""Servers on loopback that misbehave as real ones do.

Usage: faults.py PORT_FILE MODE [ARGUMENT...]. The port is written once the server listens.

  silent                     accepts, and says nothing
  greeting                   stalls after the SSH greeting
  agent PATH                 a Unix socket that never answers
  stall-login HOST PORT      a proxy that stalls after the key exchange
  cut HOST PORT BYTES        a proxy that cuts the connection after that much from the host
  delay HOST PORT SECONDS    a proxy that adds that much to each round trip
  late-greeting HOST PORT    a proxy that passes the host's greeting together with its first packet
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable

NEW_KEYS = b"\x00\x00\x00\x0c\x0a\x15"
LIFETIME_SECONDS = 1800

Filter = Callable[[bytes], bytes | None]


async def relay(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, passes: Filter, delay: float
) -> None:
    """Copies until the source ends or the filter returns None."""
    queue: asyncio.Queue[tuple[float, bytes | None]] = asyncio.Queue()

    async def deliver() -> None:
        while True:
            due, data = await queue.get()
            await asyncio.sleep(max(0.0, due - time.monotonic()))
            if data is None:
                sink.close()
                return
            sink.write(data)

    delivery = asyncio.create_task(deliver())
    try:
        while (chunk := await source.read(65536)) and (passed := passes(chunk)) is not None:
            queue.put_nowait((time.monotonic() + delay, passed))
    except ConnectionError:
        pass
    queue.put_nowait((0.0, None))
    await delivery


async def proxy(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, mode: str, arguments: list[str]
) -> None:
    host_reader, host_writer = await asyncio.open_connection(arguments[0], int(arguments[1]))
    delay = float(arguments[2]) / 2 if mode == "delay" else 0.0
    received = 0
    stalled = False
    held = b""

    def from_host(chunk: bytes) -> bytes | None:
        nonlocal received, stalled, held
        if mode == "late-greeting" and not received and chunk.endswith(b"\r\n"):
            held = chunk
            return b""
        chunk, held = held + chunk, b""
        received += len(chunk)
        if mode == "cut" and received > int(arguments[2]):
            return None
        passed = b"" if stalled else chunk
        stalled = stalled or (mode == "stall-login" and NEW_KEYS in chunk)
        return passed

    await asyncio.gather(
        relay(reader, host_writer, lambda chunk: chunk, delay),
        relay(host_reader, writer, from_host, delay),
    )


async def main(port_file: str, mode: str, arguments: list[str]) -> None:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if mode in ("stall-login", "cut", "delay", "late-greeting"):
            await proxy(reader, writer, mode, arguments)
            return
        if mode == "greeting":
            writer.write(b"SSH-2.0-OpenSSH_9.2\r\n")
        await relay(reader, writer, lambda chunk: b"", 0.0)

    if mode == "agent":
        await asyncio.start_unix_server(serve, arguments[0])
        port = 0
    else:
        server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
        port = server.sockets[0].getsockname()[1]
    with open(port_file + ".new", "w", encoding="ascii") as file:
        file.write(str(port))
    os.rename(port_file + ".new", port_file)
    await asyncio.sleep(LIFETIME_SECONDS)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], sys.argv[3:]))
