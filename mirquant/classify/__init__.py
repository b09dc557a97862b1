"""From counts to calls: transforms, classifiers, validation and the model file."""
