// Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace.
//
//     java Words.java
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.util.StringTokenizer;

public class Words {
    public static void main(String[] args) throws IOException {
        // Latin-1 maps each byte to one char and back. System.out would hide write errors.
        var stdout = new FileOutputStream(FileDescriptor.out);
        try (var in = new BufferedReader(new InputStreamReader(System.in, ISO_8859_1));
                var out = new BufferedWriter(new OutputStreamWriter(stdout, ISO_8859_1))) {
            for (String line; (line = in.readLine()) != null; ) {
                var words = new StringTokenizer(line, " \t\013\f");
                while (words.hasMoreTokens()) {
                    out.write(words.nextToken());
                    out.write("\t1\n");
                }
            }
        }
    }
}
