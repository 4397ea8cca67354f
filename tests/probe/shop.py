"""A bookshop served by spyne on loopback: `shop.py FAULT` plants a fault, and prints its URL.

It uses TLS if the files `key` and `crt` are in the current folder.
"""

import itertools
import logging
import ssl
import sys
from pathlib import Path
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

import spyne  # type: ignore[import-not-found]
from spyne.protocol.soap import Soap11  # type: ignore[import-not-found]
from spyne.server.wsgi import WsgiApplication  # type: ignore[import-not-found]

FAULT = sys.argv[1]
Count = spyne.Integer(ge=0, le=10000, min_occurs=1, nillable=False)
Price = spyne.Integer(ge=0, le=100000, min_occurs=1, nillable=False)
Title = spyne.Unicode(pattern="[A-Za-z]{1,12}", min_occurs=1, nillable=False)
ids = itertools.count(1)
books: dict[int, tuple[str, int]] = {}


def find(key: int) -> tuple[str, int]:
    if key not in books:
        raise spyne.Fault("Client.NoSuchBook", "there is no such book")
    return books[key]


class Shop(spyne.ServiceBase):  # type: ignore[misc]
    @spyne.rpc(Count, _returns=Price, _out_variable_name="total")  # type: ignore[misc]
    def quote(self: Any, quantity: int) -> int:
        if FAULT == "schema" and quantity > 700:
            return -1
        return quantity * (9 if FAULT == "logic" and quantity >= 250 else 10)

    @spyne.rpc(Title, Count, _returns=Count, _out_variable_name="id")  # type: ignore[misc]
    def add(self: Any, title: str, copies: int) -> int:
        key = next(ids)
        books[key] = (title, copies)
        return key

    @spyne.rpc(Count, _returns=(Title, Count), _out_variable_names=("title", "copies"))  # type: ignore[misc]
    def get(self: Any, id: int) -> tuple[str, int]:
        return find(id)

    @spyne.rpc(Count, Title, Count)  # type: ignore[misc]
    def put(self: Any, id: int, title: str, copies: int) -> None:
        old = find(id)
        books[id] = (title, old[1] if FAULT == "update" else copies)

    @spyne.rpc(Count)  # type: ignore[misc]
    def remove(self: Any, id: int) -> None:
        if FAULT != "delete" or find(id)[1] <= 40:
            books.pop(id, None)

    @spyne.rpc(_returns=Count, _out_variable_name="books")  # type: ignore[misc]
    def stock(self: Any) -> int:
        return len(books)


class Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


logging.disable()
shop = spyne.Application(
    [Shop], "urn:shop", in_protocol=Soap11(validator="lxml"), out_protocol=Soap11()
)
server = make_server("127.0.0.1", 0, WsgiApplication(shop), handler_class=Quiet)
scheme = "https" if Path("crt").exists() else "http"
if scheme == "https":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("crt", "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"{scheme}://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
