"""What a site's robots.txt says to this program, and which licences it names."""

from contextlib import suppress
from urllib.parse import urljoin
from urllib.robotparser import RobotFileParser

from ward_plugins.notices.discovery.web import AGENT

LONGEST_DELAY = 5.0


class Robots:
    def __init__(self, text: str, url: str) -> None:
        lines = [line.partition("#")[0].strip() for line in text.splitlines()]
        fields = [(k.strip().lower(), v.strip()) for k, _, v in (x.partition(":") for x in lines)]
        self.licences: list[str] = []
        """RSL ties these to no user agent."""
        for link in dict.fromkeys(value for key, value in fields if key == "license" and value):
            with suppress(ValueError):
                self.licences.append(urljoin(url, link))
        self._names_us = any(k == "user-agent" and v.lower() == AGENT for k, v in fields)
        self._rules = RobotFileParser()
        with suppress(ValueError):
            self._rules.parse(lines)

    def forbids(self, url: str) -> bool:
        """Only by name: a site that bars all crawlers still wants its opt-outs to be read."""
        return self._names_us and not self._rules.can_fetch(AGENT, url)

    @property
    def delay(self) -> float:
        return float(min(int(self._rules.crawl_delay(AGENT) or 0), LONGEST_DELAY))
