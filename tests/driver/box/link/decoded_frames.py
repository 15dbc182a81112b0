"""Reads the SPI transfers that sigrok-cli prints as docs/link.md describes them.

It prints each message in hexadecimal, after its direction, and exits with 1 at a bad CRC or token.
"""

import sys
from binascii import crc_hqx

NOTICE_OPEN = 0xF8
NOTICE_SEED = 0x1D0F


def hashed(counts: int) -> int:
    return counts * 0x9E3779B1 & 0xFFFFFFFF


class Cable:
    def __init__(self) -> None:
        self.counts = {"up": 0, "down": 0}
        self.unfinished = b""
        self.arrived = False

    def count(self, direction: str) -> None:
        self.counts[direction] = self.counts[direction] + 1 & 0xFFFF

    def take_frame(self, direction: str, frame: bytes) -> None:
        if len(frame) < 4:
            sys.exit(f"a bad CRC going {direction}, in a stub: {frame.hex()}")
        message = frame[2 : -2 - (frame[1] >> 7)]
        is_notice = message[:1] >= bytes([NOTICE_OPEN])
        oldest = self.counts[direction] - 4
        number = oldest + (frame[1] - oldest) % 8 & 0xFFFF
        newest = self.counts["down" if direction == "up" else "up"]
        acknowledged = newest - (newest - (frame[1] >> 3)) % 8 & 0xFFFF
        seed = number & ~7 ^ int.from_bytes((acknowledged & ~7).to_bytes(2, "big"), "little")
        if crc_hqx(frame, NOTICE_SEED if is_notice else seed) != 0:
            sys.exit(f"a bad CRC going {direction}: {frame.hex()}")
        if message[:1] == bytes([NOTICE_OPEN]):
            nonce = int.from_bytes(message[2:6], "little")
            self.counts = {"up": nonce >> 16, "down": nonce & 0xFFFF}
        elif message and not is_notice and number == self.counts[direction]:
            self.count(direction)
        print(direction, message.hex())

    def take_write(self, sent: bytes) -> None:
        if sent[0] < 0x80:
            self.take_frame("up", sent[: sent[0] + 1])
            return
        token = int.from_bytes(sent[:3], "big") >> 7 & 0xFFFF
        if token != hashed(self.counts["up"] << 16 | self.counts["down"]) >> 16:
            sys.exit(f"a wrong arrival: {sent.hex()}")
        self.count("up")
        self.arrived = True
        print("up token")

    def take_read(self, received: bytes) -> None:
        token = (hashed(self.counts["down"]) & 0xFFFF).to_bytes(2, "big")
        if self.arrived and not self.unfinished and received.startswith(token):
            self.count("down")
            self.arrived = False
            print("down token")
            return
        frame = self.unfinished + received
        self.unfinished = frame if len(frame) <= frame[0] else b""
        if frame[0] and not self.unfinished:
            self.take_frame("down", frame[: frame[0] + 1])


def main() -> None:
    cable = Cable()
    transfers = [bytes.fromhex(line.partition(":")[2]) for line in sys.stdin]
    for miso, mosi in zip(transfers[::2], transfers[1::2], strict=True):
        if any(mosi):
            cable.take_write(mosi)
        elif miso:
            cable.take_read(miso)


main()
