"""Turns the images that trainers hold into `image_url` parts.

This opens the files that a dataset names, so it is for the trainer's own process, never for a server.
"""

import base64
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from assay._errors import InvalidTaskError, OutageError
from assay._text import type_name

_MEDIA = ("image", "image_url", "video", "audio")
"""The types of the parts that are not text. All but `image_url` are transformers', and may hold any object."""
_ADDRESSES = ("data:", "http://", "https://")
_JPEG_QUALITY = 95


def image_parts(images: Iterable[Any] | None) -> list[dict[str, Any]]:
    """A part for each image. An array becomes a Pillow image, which can be compared with another."""
    return [{"type": "image", "image": _from_array(image)} for image in (() if images is None else images)]


def _from_array(image: Any) -> Any:
    return _pillow().fromarray(image) if hasattr(image, "ndim") else image


def _pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise OutageError("Sending an image to a grader needs Pillow: run `pip install pillow`.") from None
    return Image


def with_media(prompt: Any, parts: Sequence[Mapping[str, Any]]) -> Any:
    """Put media that came beside a prompt into it: at its placeholders, else before the first user's text."""
    if not parts:
        return prompt
    given = prompt if isinstance(prompt, list) and prompt else [{"role": "user", "content": prompt}]
    messages = [{**message, "content": as_parts(message.get("content"))} for message in given]
    present = [part for message in messages for part in message["content"] if is_media(part)]
    placeholders = [part for part in present if part["type"] != "image_url" and _source(part) is None]
    if present and not placeholders:  # the trainer has put them in
        return prompt
    for placeholder, part in zip(placeholders, parts, strict=False):
        placeholder.update(part)
    first_user = next((message for message in messages if message.get("role") == "user"), messages[0])
    first_user["content"] = [*parts[len(placeholders) :], *first_user["content"]]
    return messages


def has_media(messages: Any) -> bool:
    contents = [message.get("content") for message in messages if isinstance(message, Mapping)]
    return any(is_media(part) for content in contents if isinstance(content, list) for part in content)


def without_media(messages: Any) -> Any:
    """Leave out images, videos and sounds, for a grader that is not shown them."""
    return _with_each_part(messages, lambda part: None)


def with_media_encoded(messages: Any) -> Any:
    """Give each image a `data:` address. Raises InvalidTaskError for one that cannot be read."""
    return _with_each_part(messages, _encoded_part)


def _with_each_part(messages: Any, replace: Callable[[Mapping[str, Any]], Any]) -> Any:
    """Copy the messages with each media part replaced, or left out where `replace` gives None."""
    if not isinstance(messages, list):
        return messages
    copied = []
    for message in messages:
        if isinstance(message, Mapping) and isinstance(message.get("content"), list):
            parts = [replace(part) if is_media(part) else part for part in message["content"]]
            message = {**message, "content": [part for part in parts if part is not None]}
        copied.append(message)
    return copied


def as_parts(content: Any) -> list[Any]:
    """A copy of a message's content, as a list of parts."""
    if isinstance(content, list):
        return [dict(part) if isinstance(part, Mapping) else part for part in content]
    return [{"type": "text", "text": content}] if content else []


def is_media(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") in _MEDIA


def _encoded_part(part: Mapping[str, Any]) -> dict[str, Any]:
    if part["type"] == "image_url":
        return dict(part)
    source = _source(part) if part["type"] == "image" else None
    if source is None:
        return {"type": part["type"]}  # the grader then says that it cannot take it
    is_address = isinstance(source, str) and source.startswith(_ADDRESSES)
    return {"type": "image_url", "image_url": {"url": source if is_address else _data_address(source)}}


def _source(holder: Mapping[str, Any]) -> Any:
    """What a part, or an undecoded cell of a dataset, holds: a Pillow image, bytes, a path or an address."""
    for key in ("image", "bytes", "url", "path"):
        source = holder.get(key)
        if source is not None:
            return _source(source) if isinstance(source, Mapping) else source
    return None


def _data_address(source: Any) -> str:
    pillow = _pillow()
    try:
        if isinstance(source, pillow.Image):
            return _saved(source)
        if not isinstance(source, bytes | str | os.PathLike):
            raise InvalidTaskError(f"An image must be a Pillow image, bytes or a path, not {type_name(source)}.")
        file = io.BytesIO(source) if isinstance(source, bytes) else os.fspath(source).removeprefix("file://")
        with pillow.open(file) as image:
            return _saved(image)
    except (OSError, ValueError) as error:
        raise InvalidTaskError(f"An image cannot be read: {error}.") from None


def _saved(image: Any) -> str:
    """Encode an image as PNG, which loses nothing, unless it was a JPEG: that would grow severalfold."""
    kind = "jpeg" if image.format == "JPEG" else "png"
    if image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    file = io.BytesIO()
    image.save(file, kind, quality=_JPEG_QUALITY)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
