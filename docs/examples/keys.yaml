# The API keys of the examples beside this file. There are none until you write them, as the recipes show.
[]
