"""Keeping a Chromium running, and giving each visit a fresh profile in it."""

import asyncio
import os
import shutil
import socket
from contextlib import ExitStack, suppress

from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from cdxtally import messages
from cdxtally.apps.visitor.browser_trace import follow
from cdxtally.apps.visitor.gate import Gate
from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.pacing import HostTurns
from cdxtally.apps.visitor.robots import Robots
from cdxtally.apps.visitor.settings import VisitSettings, user_agent
from cdxtally.apps.visitor.traces import Step, Trace
from cdxtally.apps.visitor.tunnel import Tunnel, TunnelEnds
from cdxtally.errors import CdxtallyError
from cdxtally.io.scratch import scratch_folder
from cdxtally.net import threads

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = (
    # Visits go through the tunnel, which looks names up itself. Nothing else may get out.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
)
_LONGEST_TMPDIR = 30  # Chromium puts a socket there, whose path has a limit of 107 bytes
# Before each try. A crash also hits the other tabs, and a browser takes a moment to shut down.
_PAUSES = (0, 1)
_PATIENCE = 60.0  # seconds for the browser to open or close a profile
_LEAST_BYTE_LIMIT = 32 << 20  # over HTTP/2 a whole site shares one connection
_RECONNECT_WAITS = (1, 2, 4, 8, 15)  # while someone else restarts a remote browser


class BrowserTracer:
    def __init__(self, settings: VisitSettings, turns: HostTurns, robots: Robots) -> None:
        self._settings, self._turns, self._robots = settings, turns, robots
        self._program = None if settings.chrome else find_chromium(settings.chromium)
        self._tabs = asyncio.Semaphore(settings.tabs)
        self._restarting = asyncio.Lock()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._link = TunnelEnds()
        self._files = ExitStack()

    async def start(self) -> Browser:
        self._playwright = await async_playwright().start()
        try:
            if self._settings.chrome:
                self._browser = await self._connect(self._playwright, *self._settings.chrome)
            else:
                self._browser = await self._launch(self._playwright)
        except (PlaywrightError, OSError) as error:
            raise self._start_failure(error) from None
        return self._browser

    async def close(self) -> None:
        """Stopping Playwright also ends a browser that it started, and removes its files."""
        playwright, self._playwright, self._browser = self._playwright, None, None
        with self._files:
            if playwright:
                await playwright.stop()

    async def trace(self, url: str) -> Trace:
        async with self._tabs:
            for pause in _PAUSES:
                await asyncio.sleep(pause)
                trace = await self._visit(await self._running(), url)
                if trace.outcome != Outcome.BROWSER_CRASH:
                    break
        return trace

    async def _launch(self, playwright: Playwright) -> Browser:
        # A Chromium that is killed leaves files behind, so it gets a folder that we remove.
        parent = "/tmp" if len(os.environ.get("TMPDIR", "")) > _LONGEST_TMPDIR else None
        folder = self._files.enter_context(scratch_folder(parent))
        os.mkdir(folder, 0o700)
        return await playwright.chromium.launch(
            env={**os.environ, "TMPDIR": folder},
            executable_path=self._program,
            args=_FLAGS,
            chromium_sandbox=self._settings.sandbox and os.geteuid() != 0,  # root cannot have it
            handle_sigint=False,
        )

    async def _connect(self, playwright: Playwright, host: str, port: int) -> Browser:
        self._link = await threads.call(_link_to, host, port)
        # By address, since Chrome turns down any other name than localhost.
        return await playwright.chromium.connect_over_cdp(f"http://{self._link.theirs}:{port}")

    def _start_failure(self, error: Exception) -> CdxtallyError:
        cause = messages.excerpt(str(error).partition("\n")[0], 120)
        if self._settings.chrome:
            host, port = self._settings.chrome
            return CdxtallyError(
                f"{host}:{port}: no browser answers ({cause}); "
                "check VISITOR_CHROME_HOST and VISITOR_CHROME_PORT"
            )
        fix = "use --no-sandbox" if "sandboxing failed" in str(error) else "check --chromium"
        return CdxtallyError(
            f"{self._program}: the browser does not start ({cause}); {fix}, or use --no-browser"
        )

    async def _running(self) -> Browser:
        async with self._restarting:
            if self._browser and self._browser.is_connected():
                return self._browser
            if not self._playwright:
                return await self.start()
            messages.warn("the browser crashed; starting it again")
            for wait in _RECONNECT_WAITS if self._settings.chrome else ():
                await self.close()
                with suppress(CdxtallyError):
                    return await self.start()
                await asyncio.sleep(wait)
            await self.close()
            return await self.start()

    async def _visit(self, browser: Browser, url: str) -> Trace:
        settings = self._settings
        byte_limit = max(_LEAST_BYTE_LIMIT, 2 * settings.max_body)
        tunnel = Tunnel(self._link, settings.allow_private, byte_limit)
        trace = Trace([Step(url)], None, Outcome.BROWSER_CRASH)
        async with tunnel.listening() as proxy:
            try:
                async with asyncio.timeout(_PATIENCE):
                    profile = await self._new_profile(browser, proxy)
                    tab = await profile.new_page()
                    gate = await Gate.before(tab, self._turns, self._robots)
                try:
                    trace = await follow(tab, url, settings, tunnel.failures, gate)
                finally:
                    gate.close()
                async with asyncio.timeout(_PATIENCE):
                    await profile.close()
            except Exception:  # all that Playwright raises once its own driver is dead
                if self._browser is browser:
                    self._browser = None  # dead or stuck: the next visit starts another
                if trace.outcome in (Outcome.TIMEOUT, Outcome.CONNECTION_ERROR):
                    trace.outcome = Outcome.BROWSER_CRASH  # the fault was not the server's
        return trace

    async def _new_profile(self, browser: Browser, proxy: str) -> BrowserContext:
        engine = f"AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/{browser.version}"
        return await browser.new_context(
            proxy={"server": proxy, "bypass": "<-loopback>"},  # loopback is not exempt
            user_agent=f"Mozilla/5.0 {engine} Safari/537.36 {user_agent(self._settings.mailto)}",
            accept_downloads=False,
            service_workers="block",
        )


def find_chromium(setting: str | None) -> str:
    for name in [setting] if setting else _PROGRAMS:
        if path := shutil.which(name):
            return path
    problem = f"{setting}: no such program" if setting else "PATH: no Chromium was found"
    raise CdxtallyError(f"{problem}; install it, name it with --chromium, or use --no-browser")


def _link_to(host: str, port: int) -> TunnelEnds:
    with socket.socket() as probe:
        probe.settimeout(_PATIENCE)
        probe.connect((host, port))
        return TunnelEnds(probe.getsockname()[0], probe.getpeername()[0])
