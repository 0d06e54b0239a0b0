<!-- Doxygen's layout, cut down to what gradus has. Each page starts with its whole description. -->
<doxygenlayout version="1.0">
  <navindex>
    <tab type="mainpage" visible="yes" title="Start"/>
    <tab type="modules" visible="yes" title="Headers and topics" intro="Each public header, with what it declares."/>
    <tab type="classindex" visible="yes" title="Types from A to Z"/>
  </navindex>
  <group>
    <detaileddescription title="Overview"/>
    <memberdecl>
      <nestedgroups visible="yes" title="Topics"/>
      <namespaces visible="yes" title=""/>
      <classes visible="yes" title="Types"/>
      <concepts visible="yes" title=""/>
      <typedefs title="Aliases"/>
      <enums title=""/>
      <functions title=""/>
      <variables title="Constants"/>
    </memberdecl>
    <memberdef>
      <typedefs title="Aliases in full"/>
      <enums title="Enumerations in full"/>
      <functions title="Functions in full"/>
      <variables title="Constants in full"/>
    </memberdef>
  </group>
  <class>
    <detaileddescription title="Overview"/>
    <inheritancegraph visible="yes"/>
    <memberdecl>
      <nestedclasses visible="yes" title="Types"/>
      <publictypes title="Member types"/>
      <publicattributes title="Data members"/>
      <publicstaticattributes title="Constants"/>
      <publicstaticmethods title="Static functions"/>
      <publicmethods title="Member functions"/>
      <protectedmethods title=""/>
      <protectedattributes title=""/>
      <friends title="Operators"/>
    </memberdecl>
    <memberdef>
      <typedefs title="Member types in full"/>
      <enums title="Enumerations in full"/>
      <constructors title="Constructors in full"/>
      <functions title="Functions in full"/>
      <related title="Operators in full"/>
      <variables title="Data members in full"/>
    </memberdef>
  </class>
  <concept>
    <detaileddescription title="Overview"/>
    <definition visible="yes" title="Definition"/>
  </concept>
  <namespace>
    <detaileddescription title="Overview"/>
    <memberdecl>
      <classes visible="yes" title="Types"/>
      <functions title=""/>
    </memberdecl>
  </namespace>
</doxygenlayout>
