"""The status page, its feeds and the webhook."""
