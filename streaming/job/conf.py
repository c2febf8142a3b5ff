"""Hadoop's XML configuration files."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from streaming.job.errors import UsageError


def read_conf(path: Path) -> list[tuple[str, str]]:
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise UsageError(f"-conf {path}: {error.strerror}") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UsageError(f"-conf {path} is not well-formed XML: {error}") from None
    if root.tag != "configuration":
        raise UsageError(f"-conf {path}: the outer element must be <configuration>")
    settings = [
        (item.findtext("name", item.get("name")), item.findtext("value", item.get("value")))
        for item in root.iter("property")
    ]
    return [(name, value) for name, value in settings if name and value is not None]


def write_conf(path: Path, properties: Mapping[str, str]) -> None:
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        item = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(item, "name").text = name
        ElementTree.SubElement(item, "value").text = value
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
