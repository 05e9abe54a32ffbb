"""What can be wrong with an archive. Each message reads `place: cause; fix`."""

from cdxtally.errors import InputError


class DamagedArchive(InputError):
    """The stored bytes are cut off or corrupt."""

    @classmethod
    def at(cls, place: str, cause: str) -> "DamagedArchive":
        return cls(f"{place}: {cause}; fetch or write the file again")


class NoRecord(DamagedArchive):
    """The bytes start with something else. So the file is another one, or the offset is wrong."""


class MissingArchive(InputError):
    """No file that can be read by offset has that name."""


class PayloadError(InputError):
    """The record is sound, but its content encoding cannot be undone."""

    cause = ""  # the message without the place and the fix
