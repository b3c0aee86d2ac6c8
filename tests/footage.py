"""Videos and photos with the metadata that cameras write."""

import struct
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD

TICK = Fraction(1, 1000)


def video(path, seconds=10, tags=None, samples=(), kind=b"gpmd", handler="GoPro MET", side=16):
    """A grey video with one sample a second in a further track of this kind."""
    grey = np.full((side, side, 3), 99, np.uint8)
    with av.open(path, "w", options={"movflags": "use_metadata_tags"}) as file:
        file.metadata.update(tags or {})
        stream = file.add_stream("mpeg4", 1)
        stream.codec_context.width = stream.codec_context.height = side
        if samples:
            data = file.add_data_stream("bin_data")
            data.time_base, data.metadata["handler_name"] = TICK, handler
        for second, sample in enumerate(samples):
            packet = av.Packet(sample)
            packet.stream, packet.time_base, packet.duration = data, TICK, 1000
            packet.pts = packet.dts = 1000 * second
            file.mux(packet)
        for _ in range(seconds):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "rgb24")))
        file.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"gpmd", kind))
    return path


def gpmf(lon, lat, fix=3):
    def klv(key, kind, size, data):
        return key + kind + struct.pack(">BH", size, len(data) // size) + data + bytes(-len(data) % 4)

    stream = klv(b"GPSF", b"L", 4, struct.pack(">I", fix))
    stream += klv(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100))
    stream += klv(b"GPS5", b"l", 20, struct.pack(">5i", round(lat * 1e7), round(lon * 1e7), 0, 0, 0))
    return klv(b"DEVC", b"\0", 1, klv(b"STRM", b"\0", 1, stream))


def photo(path, tags=None, place=None):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags or {})
    if place:
        sides = {GPS.GPSLongitudeRef: "E", GPS.GPSLatitudeRef: "N"}
        degrees = {GPS.GPSLongitude: (place[0], 0, 0), GPS.GPSLatitude: (place[1], 0, 0)}
        exif.get_ifd(IFD.GPSInfo).update(sides | degrees)
    Image.new("RGB", (40, 30)).save(path, exif=exif)
    return path
