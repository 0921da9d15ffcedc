"""servicing-bot. The README names the public interface; every module here is internal."""
