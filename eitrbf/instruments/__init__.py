"""From exact voltages to the frames that a method sees: noise, gains and the change from a reference."""
