"""Takes a recording's log apart and puts it together, going only by docs/recording.md."""
import ctypes
import struct
from typing import NamedTuple

FILE_HEADER = b"PVRECORD" + struct.pack("<I", 1)
CHUNK_HEADER = struct.Struct("<IIQIIQ")
NOTES, EVENTS = 1, 2

zstd = ctypes.CDLL("libzstd.so.1")
xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH3_64bits.restype = ctypes.c_uint64


class Chunk(NamedTuple):
    type: int
    event_count: int
    first_event: int
    contents: bytes


def checksum(data):
    return xxhash.XXH3_64bits(data, ctypes.c_size_t(len(data)))


def convert(function, data, room, *more):
    result = ctypes.create_string_buffer(room)
    size = function(result, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *more)
    assert size >= 0
    return result.raw[:size]


def read_chunks(directory):
    data = (directory / "log").read_bytes()
    assert data.startswith(FILE_HEADER)
    data = data[len(FILE_HEADER):]
    while data:
        header, data = data[:CHUNK_HEADER.size], data[CHUNK_HEADER.size:]
        *fields, packed_size, size, expected = CHUNK_HEADER.unpack(header)
        packed = data[8:8 + packed_size]
        assert data[:8] == struct.pack("<Q", checksum(header)) and checksum(packed) == expected
        yield Chunk(*fields, convert(zstd.ZSTD_decompress, packed, size))
        data = data[8 + packed_size:]


def write_chunks(directory, chunks):
    data = FILE_HEADER
    for *fields, contents in chunks:
        packed = convert(zstd.ZSTD_compress, contents, 2 * len(contents) + 100, 1)
        header = CHUNK_HEADER.pack(*fields, len(packed), len(contents), checksum(packed))
        data += header + struct.pack("<Q", checksum(header)) + packed
    (directory / "log").write_bytes(data)


def take_number(data):
    length = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7f) << 7 * i for i, byte in enumerate(data[:length])), data[length:]


def take_bytes(data):
    size, data = take_number(data)
    return data[:size], data[size:]


def records(directory, chunk_type):
    """The (tag, body) of each record in the chunks of one type."""
    for chunk in read_chunks(directory):
        data = chunk.contents if chunk.type == chunk_type else b""
        while data:
            tag, data = take_number(data)
            body, data = take_bytes(data)
            yield tag, body
