// Add up the integers of each key. The integer is the last field, and the key is the rest.
//
//     java Sum.java
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.Reader;

public class Sum {
    public static void main(String[] args) throws IOException {
        // Latin-1 maps each byte to one char and back. System.out would hide write errors.
        var stdout = new FileOutputStream(FileDescriptor.out);
        try (var in = new BufferedReader(new InputStreamReader(System.in, ISO_8859_1));
                var out = new BufferedWriter(new OutputStreamWriter(stdout, ISO_8859_1))) {
            String current = null;
            long total = 0;
            for (String line; (line = readLine(in)) != null; ) {
                int tab = line.lastIndexOf('\t');
                if (tab < 0) fail("expected key<TAB>integer, got " + line);
                String key = line.substring(0, tab);
                if (!key.equals(current)) {
                    if (current != null) out.write(current + "\t" + total + "\n");
                    current = key;
                    total = 0;
                }
                try {
                    total = Math.addExact(total, Long.parseLong(line.substring(tab + 1)));
                } catch (NumberFormatException error) {
                    fail("expected key<TAB>integer, got " + line);
                } catch (ArithmeticException error) {
                    fail("the total is too large at " + line);
                }
            }
            if (current != null) out.write(current + "\t" + total + "\n");
        }
    }

    // BufferedReader.readLine would also end a line at a carriage return.
    private static String readLine(Reader in) throws IOException {
        var line = new StringBuilder();
        int next;
        while ((next = in.read()) != -1 && next != '\n') line.append((char) next);
        return next == -1 && line.length() == 0 ? null : line.toString();
    }

    private static void fail(String problem) {
        System.err.println("sum: " + problem);
        System.exit(1);
    }
}
