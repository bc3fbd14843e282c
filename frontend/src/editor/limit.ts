/** The kernel's websocket closes on a message of 10 MiB. */
export const fitsInMessage = (text: string) => new Blob([JSON.stringify(text)]).size < 9 * 2 ** 20;
