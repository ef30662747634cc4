"""Failures that are the user's to fix."""


class Failure(Exception):
    """The job could not be done. The message names the cause."""


class NoBrowser(Failure):
    """No Chromium was found."""


class MissingPage(Failure):
    """The inventory names a page that is not there."""
