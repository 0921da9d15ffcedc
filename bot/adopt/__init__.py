"""Taking the bot into use: `init`, `doctor`, and the move from dotnet/arcade's workflow."""
