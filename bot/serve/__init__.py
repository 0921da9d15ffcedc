"""The long-running forms of the bot: the schedule, the page and the queue."""
