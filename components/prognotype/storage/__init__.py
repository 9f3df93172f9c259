"""Files and folders, on this machine or in a bucket, behind one interface."""
