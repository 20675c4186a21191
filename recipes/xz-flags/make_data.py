"""Makes records.bin: 2,000 records of four slowly drifting 16-bit readings."""

import random
import struct
from pathlib import Path

draw = random.Random(1)
readings, records = [12000, 300, 25000, 7000], b""
for _ in range(2000):
    readings = [value + draw.randint(-3, 3) for value in readings]
    records += struct.pack("<4h", *readings)
Path(__file__).with_name("records.bin").write_bytes(records)
