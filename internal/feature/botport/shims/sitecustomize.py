# Written by `postern wrap`. It points discord.py at POSTERN_URL.
import importlib.util
import os

if importlib.util.find_spec("discord"):
    import discord.gateway
    import discord.http
    import yarl

    url = os.environ["POSTERN_URL"]
    discord.http.Route.BASE = url + "/api/v10"
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url.replace("http", "ws", 1) + "/gateway")
