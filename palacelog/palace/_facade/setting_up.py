"""Setting up: who and what the user works with, and transcripts that need cutting apart."""

from palacelog.palace._facade.core import Core


class SettingUpMethods(Core):
    pass
