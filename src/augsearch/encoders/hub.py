"""Files of a model on the Hugging Face hub: from the local cache with no request, or else downloaded once."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from augsearch.console import note
from augsearch.errors import UnavailableError

_SECONDS_TO_ANSWER = 3
_REFUSALS = (401, 403, 404)


class Repository:
    """One model's files. `name` is `owner/model`, with `@revision` if it is not the newest."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._id, _, revision = name.partition("@")
        self._revision = revision or None
        self._has_answered = False

    def file(self, *names: str) -> Path:
        """The first of these files that the cache holds, or else the first that the hub does."""
        path = self.optional_file(*names)
        if path is None:
            raise self._unavailable(f"it holds no {names[0]}", "Check the name")
        return path

    def optional_file(self, *names: str) -> Path | None:
        """As `file`, but None if the model has none of them."""
        from huggingface_hub import try_to_load_from_cache

        # The cache also remembers which files a model lacks, and answers those with a marker.
        known = {name: try_to_load_from_cache(self._id, name, revision=self._revision) for name in names}
        found = next((each for each in known.values() if isinstance(each, str)), None)
        found = found or self._download([name for name in names if known[name] is None])
        if found is None:
            return None
        # The folder is named after the commit, which the other files must be of too.
        self._revision = Path(found).parent.name
        return Path(found)

    def _download(self, names: Sequence[str]) -> str | None:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        for name in names:
            try:
                if not self._has_answered:
                    self._ask()
                    self._has_answered = True
                    note(f"Downloading {self.name} from the Hugging Face hub. Later runs use the local copy.")
                return hf_hub_download(self._id, name, revision=self._revision)
            except Exception as error:
                # The hub's client lets through the errors of its HTTP library, which changes between its releases.
                if not isinstance(error, EntryNotFoundError) or isinstance(error, LocalEntryNotFoundError):
                    raise self._explained(error) from None
        return None

    def _ask(self) -> None:
        """Raise unless the hub answers soon. A download would retry for half a minute first."""
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

        if constants.HF_HUB_OFFLINE:
            raise ConnectionError
        seconds = constants.HF_HUB_ETAG_TIMEOUT if "HF_HUB_ETAG_TIMEOUT" in os.environ else _SECONDS_TO_ANSWER
        url = hf_hub_url(self._id, "config.json", revision=self._revision)
        answer: Future[object] = Future()

        def ask() -> None:
            try:
                answer.set_result(get_hf_file_metadata(url, timeout=seconds + 1))
            except Exception as error:
                answer.set_exception(error)

        # No timeout of the client covers the look-up of a host's name, and a pool's thread would delay the exit.
        threading.Thread(target=ask, daemon=True).start()
        answer.result(seconds)

    def _explained(self, error: Exception) -> UnavailableError:
        from huggingface_hub import constants

        if constants.HF_HUB_OFFLINE:
            return self._unavailable("it is not in the local cache, and HF_HUB_OFFLINE is set", "Unset that")
        if isinstance(error, TimeoutError):
            return self._unavailable(
                "the hub did not answer in time",
                "Check the connection, set HF_HUB_ETAG_TIMEOUT to more seconds",
            )
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        if status in _REFUSALS:
            return self._unavailable(
                f"it is no file or run folder, and the hub answered {status}",
                "Check the name, log in with `hf auth login` if the model is gated or private",
            )
        return self._unavailable(
            f"{type(error).__name__}: {error}", "Check the connection and repeat the command"
        )

    def _unavailable(self, cause: str, fix: str) -> UnavailableError:
        return UnavailableError(f"Could not get {self.name} ({cause}). {fix}, or name a weights file.")
