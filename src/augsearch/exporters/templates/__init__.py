"""The functions and classes that exports hold a copy of. augsearch reads these files as text, and never imports them.

An export is one flat file, made of the definitions that its policy needs. So:

- The form of an operation is a function that bears its name, unless the library's `Target` names another.
- Imports from augsearch serve the linters, and are left out of exports.
- A definition replaces one of the same name in a file that is read earlier. The shared files that
  `definitions.py` lists come first, and then the `templates` of the `Target`.
- Lines keep to an export's 100 columns, and comments inside a definition are copied with it.
"""
