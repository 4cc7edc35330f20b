// The parts of Discord's objects that the page reads. Only type checkers load this file.

/**
 * @typedef {{id: string, username: string, token: string}} Person
 * @typedef {{id: string, username: string, global_name?: string, bot?: boolean}} User
 * @typedef {{id: string, name: string, managed?: boolean}} Role
 * @typedef {{id: string, type: number, name: string, topic?: string, parent_id?: string, position?: number}} Channel
 * @typedef {{emoji: {name: string}, count: number, me: boolean}} Reaction
 * @typedef {{filename: string, size: number, url: string, content_type?: string}} Attachment
 * @typedef {{type: number, style?: number, label?: string, custom_id?: string, url?: string,
 *   disabled?: boolean, components?: Component[]}} Component
 * @typedef {{name: string, type: number, description: string, required?: boolean}} Option
 * @typedef {{id: string, name: string, type?: number, description?: string, options?: Option[]}} Command
 *
 * @typedef {object} Message
 * @property {string} id
 * @property {string} channel_id
 * @property {number} type
 * @property {User} author
 * @property {string} content
 * @property {string} timestamp
 * @property {string} [edited_timestamp]
 * @property {string} [webhook_id]
 * @property {string} [application_id] of the bot that made the webhook
 * @property {number} [flags]
 * @property {Message | null} [referenced_message]
 * @property {Attachment[]} [attachments]
 * @property {Component[]} [components]
 * @property {Reaction[]} [reactions]
 */

export {};
