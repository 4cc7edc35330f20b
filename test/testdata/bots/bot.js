// Answers every mention with a mention: of the user that NEXT names.
const { Client, Events, GatewayIntentBits: Intents } = require('discord.js');

const client = new Client({ intents: [Intents.Guilds, Intents.GuildMessages, Intents.MessageContent] });
if (!client.options.rest.api.startsWith('http://127.0.0.1:')) throw new Error('tests talk to loopback only');

// The rest of what bots commonly do.
async function tour(message) {
  await message.channel.sendTyping();
  await message.react('👍');
  const sent = await message.reply({ content: 'one', embeds: [{ title: 'card' }], files: [{ name: 'a.txt', attachment: Buffer.from('data') }] });
  const edited = await sent.edit('two');
  await (await message.channel.send('gone')).delete();
  const history = await message.channel.messages.fetch({ limit: 5, cache: false });
  const mine = history.filter((m) => m.author.id === client.user.id).map((m) => m.content);
  const refused = await sent.pin().catch((error) => error.status);
  const thread = await message.startThread({ name: 'tour' });
  await thread.send(`${mine} ${edited.attachments.size} ${edited.embeds.length} ${edited.reference.messageId === message.id} ${refused}`);
}

// Streams by edits and catches nothing, until an edit does not take.
async function stream(message) {
  const sent = await message.channel.send('Generating…');
  for (let i = 1; (await sent.edit(`word ${i}`)).content === `word ${i}`; i++);
  await sent.edit('the end');
  require('fs').writeFileSync(process.env.STREAMED, '');
}

client.once(Events.ClientReady, () => client.application.commands.set([{ name: 'ping', description: 'Pong' }]));
client.on(Events.MessageCreate, async (message) => {
  if (message.author.id === client.user.id || !message.mentions.has(client.user)) return;
  if (message.content.endsWith('tour')) return tour(message);
  if (message.content.endsWith('stream')) return stream(message);
  const next = (await message.guild.members.fetch({ query: process.env.NEXT })).first();
  await message.channel.send(`${next} over to you`).catch((error) => console.log('refused', error.status));
});
client.login(process.env.DISCORD_TOKEN);
