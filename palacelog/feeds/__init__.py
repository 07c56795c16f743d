"""Posting observations to Slack, Discord and Telegram."""
