"""Stories of what people do, played against the sandbox and judged by an oracle."""
