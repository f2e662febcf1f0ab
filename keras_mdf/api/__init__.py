"""One module for each task, with its function and the options that it shares with its command.

A function imports what it needs when it runs, because Keras and TensorFlow take seconds to load.
Annotations are postponed in these modules, so that `inspect.signature` need not import them.
"""
