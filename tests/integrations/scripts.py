"""Plug-ins that pay 1 if they were given what the reference says that they should be."""

import base64
import io

from PIL import Image


def script(data_source, solution_str, ground_truth, extra_info):
    expected = {"target": ["a"], "absent": None, "source": data_source, "extra_info": extra_info}
    return float(ground_truth == expected)


def colours(messages, reference):
    parts = [part for message in messages if isinstance(message["content"], list) for part in message["content"]]
    addresses = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    images = [Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))) for address in addresses]
    return float([list(image.getpixel((0, 0))) for image in images] == reference)
