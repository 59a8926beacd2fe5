// Preloaded into kclock, which then reads its command line and does nothing with it.

const { Command } = require("commander");

const { action } = Command.prototype;
Command.prototype.action = function () {
  return action.call(this, () => process.stdout.write("parsed"));
};
