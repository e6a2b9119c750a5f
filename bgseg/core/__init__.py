"""What every stage needs: frames, parameters, errors, files and threads."""
