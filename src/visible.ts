// Text from users, models and projects can hold characters that steer a terminal, reorder a line or cannot be seen.

const steering = /\r(?!\n)|[^\P{Cc}\n\r\t]|[\u202a-\u202e\u2066-\u2069]/gu;
const unseen = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const named = (character: string) =>
  `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;

/** Text for reading: lines and tabs stay, and whatever else would steer the display is shown as `<U+001B>`. */
export function printable(text: string): string {
  return text.replace(steering, named);
}

/** A command for a person to approve. Every character is seen: all space but U+0020 is named, line ends too. */
export function spelledOut(command: string): string {
  return command.replace(unseen, (character) => named(character) + (character === '\n' ? '\n' : ''));
}

/** Said beside the question, since the start of a long command may have scrolled away. */
export function sizeOf(command: string): string {
  const lines = command.split('\n').length;
  return `${lines > 1 ? `${lines} lines, ` : ''}${[...command].length} characters`;
}

/** A character as JSON and YAML can spell it in ASCII. */
export const jsonEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
